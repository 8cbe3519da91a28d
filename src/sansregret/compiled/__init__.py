"""How Python text becomes machine code. Nothing here knows what the code is for."""

from sansregret.compiled.call import Call, Calls, PythonCall, invoke
from sansregret.compiled.options import jitable, read_only

__all__ = ["Call", "Calls", "PythonCall", "invoke", "jitable", "read_only"]

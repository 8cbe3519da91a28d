"""From a kernel's Python to LLVM's text, and no further.

Numba would optimise each function and make machine code of it, then do both again in every
caller. Our functions are all inlined, so they stay drafts until `machine` has a whole kernel.
"""

from collections.abc import Iterator
from functools import cache
from types import BuiltinFunctionType, CodeType
from typing import Any

from llvmlite import binding, ir
from numba.core import compiler, funcdesc, typed_passes, types, typing, untyped_passes
from numba.core.compiler_machinery import LoweringPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack

from sansregret.compiled.fast.lowering import LeanLower


class Draft:
    """One function's LLVM text, and what it calls. It stands in for a Numba code library."""

    def __init__(self, source: str) -> None:
        self.source = source  # the name of the Python module
        self.text = ""
        self.callees: list[Any] = []
        self._reload_init: set[Any] = set()

    def create_ir_module(self, name: str) -> ir.Module:
        return cpu_target.target_context.create_module(name)

    def add_ir_module(self, module: ir.Module) -> None:
        self.text = str(module)

    def add_linking_library(self, library: Any) -> None:
        # Reference counting is in every process already, and kernels do not use it.
        if library is not rtsys.library:
            library._ensure_finalized()
            self.callees.append(library)

    def parts(self) -> list[Any]:
        """This draft and all that it reaches, each once: drafts, and Numba's own libraries."""
        found: list[Any] = [self]
        for part in found:
            if isinstance(part, Draft):
                found += [callee for callee in dict.fromkeys(part.callees) if callee not in found]
        return found

    def linked(self) -> binding.ModuleRef:
        """One module with all the parts."""
        whole, *others = map(_module_of, self.parts())
        for other in others:
            whole.link_in(other)
        return whole

    def _ensure_finalized(self) -> None:
        pass

    def _get_module_for_linking(self) -> binding.ModuleRef:
        """For a user's function that calls this one. Its other callees may bring the same parts."""
        module = self.linked()
        for function in definitions(module):
            function.linkage = "linkonce_odr"
        return module


def definitions(module: binding.ModuleRef) -> Iterator[Any]:
    """The functions that a module offers to others."""
    for function in module.functions:
        if not function.is_declaration and function.linkage != binding.Linkage.internal:
            yield function


def _module_of(part: Any) -> binding.ModuleRef:
    if isinstance(part, Draft):
        return binding.parse_assembly(part.text)
    return part._get_module_for_linking().clone()


class DraftCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's pipeline, without the passes for features that kernels do not use."""

    def __init__(self, *arguments: Any) -> None:
        *_, flags, _ = arguments
        # A user's function has its indices checked, and so has whatever it hands its arrays to.
        caller = ConfigStack.top_or_none()
        flags.boundscheck = caller is not None and caller.boundscheck
        super().__init__(*arguments)
        typing_context = self.state.typingctx = _Typing()
        self.state.targetctx = self.state.targetctx.subtarget(typing_context=typing_context)

    def define_pipelines(self) -> list[PassManager]:
        constants = self.state.func_id.code.co_consts
        closures = []
        if any(isinstance(constant, CodeType) for constant in constants):
            closures.append(untyped_passes.InlineClosureLikes)
        pipeline = PassManager("nopython")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            *closures,
            untyped_passes.RewriteSemanticConstants,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.InlineOverloads,
            _WriteDraft,
        ):
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _WriteDraft(LoweringPass):  # type: ignore[misc]
    _name = "write_draft"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        context, draft = state.targetctx, Draft(state.func_id.modname)
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            state.func_ir,
            state.typemap,
            state.return_type,
            state.calltypes,
            mangler=context.mangler,
            inline=True,
            noalias=False,
            abi_tags=(),
        )
        with context.push_code_library(draft):
            LeanLower(context, draft, description, state.func_ir, state.metadata).lower()
        # Numba finds a callee by its entry point, which must be a built-in. None is ever called.
        key = draft.callees.copy
        context.insert_user_function(key, description, [draft])
        state.cr = compiler.compile_result(
            typing_context=state.typingctx,
            target_context=context,
            entry_point=key,
            library=draft,
            signature=state.return_type(*state.args),
            objectmode=False,
            fndesc=description,
            lifted=(),
            metadata=state.metadata,
        )
        return True


class _Typing(typing.Context):  # type: ignore[misc]
    """Numba's typing context, except that a built-in's signatures are worked out only once.

    Numba tries dozens of overloads for each `+` and `[]`, each time that it meets one.
    """

    def __init__(self) -> None:
        self.__dict__ = cpu_target.typing_context.__dict__

    # Compiled callees are kept by context, so this one must pass for the original.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, typing.Context)

    def __hash__(self) -> int:
        return hash(cpu_target.typing_context)

    def _lookup_global(self, value: Any) -> Any:
        kind = super()._lookup_global(value)
        if type(kind) is types.Function and isinstance(value, BuiltinFunctionType):
            return _remembering(kind)
        return kind


@cache
def _remembering(function: types.Function) -> types.Function:
    return _Remembering(function.templates)


class _Remembering(types.Function):
    def __init__(self, templates: Any) -> None:
        super().__init__(templates)
        self._signatures: dict[Any, Any] = {}

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        key = tuple(arguments), tuple(keywords.items())
        if key not in self._signatures:
            self._signatures[key] = super().get_call_type(context, arguments, keywords)
        return self._signatures[key]

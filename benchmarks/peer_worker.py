"""Times one algorithm of universal-portfolios. It runs in that package's own environment."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from universal import algos

warnings.simplefilter("ignore")
relatives, name, parameters = np.load(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
prices = pd.DataFrame(np.vstack([np.ones(relatives.shape[1]), relatives.cumprod(axis=0)]))
started = time.perf_counter()
getattr(algos, name)(**parameters).run(prices, log_progress=False)
print(time.perf_counter() - started)

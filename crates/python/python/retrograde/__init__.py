"""Solves sequential decisions under uncertainty to a stated accuracy: a value, a policy and an honest error.

>>> import retrograde
>>> solution = retrograde.solve("gas-storage", set={"a_in": 0.1})
>>> solution.act(price=4, stock=4).control
{'flow': np.float64(0.1)}
"""

from . import _native
from ._book import BookPaths as BookPaths
from ._book import Calibration as Calibration
from ._book import calibrate as calibrate
from ._book import simulate_book as simulate_book
from ._book import write_lobster as write_lobster
from ._errors import AccuracyWarning as AccuracyWarning
from ._errors import Error as Error
from ._errors import ModelError as ModelError
from ._errors import NoAnswerError as NoAnswerError
from ._expression import Expr as Expr
from ._functions import *  # noqa: F403
from ._laws import *  # noqa: F403
from ._model import Model as Model
from ._model import State as State
from ._native import ModelFile as ModelFile
from ._progress import Progress as Progress
from ._quantize import Quantizer as Quantizer
from ._quantize import quantize as quantize
from ._results import Action as Action
from ._results import Report as Report
from ._results import Simulation as Simulation
from ._solution import Solution as Solution
from ._solve import load as load
from ._solve import models as models
from ._solve import open_model as open_model
from ._solve import solve as solve
from ._sweep import grid as grid
from ._sweep import sweep as sweep

__version__ = _native.VERSION

# The public names. Each loads on first use.
from .leaderboard import Leaderboard as Leaderboard
from .learner import Learner as Learner
from .task import Task as Task

__all__: list[str]

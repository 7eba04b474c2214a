"""What handlers, stop policies and strategies for `load(…).run(…)` are written with."""

from calculus.run.live.chat import Chat
from calculus.run.live.policies import (
    AllOf,
    FirstOf,
    MaxActions,
    MaxCalls,
    MaxCost,
    MaxTokens,
    MaxWallClock,
    Policy,
    Progress,
    Stuck,
)
from calculus.run.live.step import Step
from calculus.run.live.strategies import BestUtility, CheapestPlan, NoPlan, Option, Strategy
from calculus.run.live.workflow import NotRunnable, Result

__all__ = [
    "AllOf",
    "BestUtility",
    "Chat",
    "CheapestPlan",
    "FirstOf",
    "MaxActions",
    "MaxCalls",
    "MaxCost",
    "MaxTokens",
    "MaxWallClock",
    "NoPlan",
    "NotRunnable",
    "Option",
    "Policy",
    "Progress",
    "Result",
    "Step",
    "Strategy",
    "Stuck",
]

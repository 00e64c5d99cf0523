"""Run an agent's short Python script over tools, in a sandbox with no files, network or environment."""

from clair.script.outcome import Outcome
from clair.script.results import Parsed, parse, result_value
from clair.script.run import Progress, run_script

__all__ = ["Outcome", "Parsed", "Progress", "parse", "result_value", "run_script"]

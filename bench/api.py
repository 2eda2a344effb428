"""The commands as Python functions, and what they return."""

from bench.commands.audit import audit as audit
from bench.commands.diagnose import Diagnosis as Diagnosis, diagnose as diagnose
from bench.commands.forecast import forecast as forecast
from bench.commands.forecast.outlook import Outlook as Outlook
from bench.commands.inspect import Inspection as Inspection, inspect as inspect
from bench.commands.publish import check_published as check_published, publish as publish
from bench.commands.report import report as report
from bench.commands.run import run as run
from bench.commands.saved_run import Run as Run, load as load
from bench.commands.score import score as score
from bench.commands.study import run_study as run_study
from bench.registry.model_selection import member as member

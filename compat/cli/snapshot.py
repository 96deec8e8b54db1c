"""`compat snapshot`."""

from compat.api.options import TargetOptions
from compat.api.snapshotting import snapshot_of
from compat.cli.options import Output, Quick, with_target_options
from compat.cli.output import write_text
from compat.cli.progress import shown_progress

EXAMPLES = """
compat snapshot -o node.json                  then, anywhere: compat check node.json
compat snapshot --python /opt/venv --gpu A100 --driver 535.104.05
"""


@with_target_options
def command(options: TargetOptions, quick: Quick = False, output: Output = None) -> None:
    """This environment and machine as JSON, to check or fix somewhere else."""
    with shown_progress() as progress:
        text = snapshot_of(options, quick, progress)
    write_text(text, output)

import argparse
import os
import resource
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import interfaces, ledger, registry, streams
from .processes import LOAD_CORE, Lab

GROUPS = {
    "registry": registry.run,
    "sends": ledger.sends,
    "ledger": ledger.lists,
    "streams": streams.run,
    "interfaces": interfaces.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time oacp beside nginx and two A2A servers.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: only shows that everything runs")
    parser.add_argument("--postgres", metavar="URL", help="a server on which databases may be made (default: SQLite)")
    parser.add_argument("--seconds", type=int, default=3, help="length of each load")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")

    os.sched_setaffinity(0, {LOAD_CORE})
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 100_000), most_files))
    for name in options.groups or GROUPS:
        print(f"\n## {name}", flush=True)
        # Under target/, so that commits reach a real disk even where /tmp is memory.
        with tempfile.TemporaryDirectory(dir="target/bench") as folder, ExitStack() as stack:
            seconds = 1 if options.quick else options.seconds
            GROUPS[name](Lab(Path(folder).resolve(), stack, seconds, options.quick, options.postgres))


main()

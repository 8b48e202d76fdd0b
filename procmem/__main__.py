"""The `procmem` command."""

import sys


def main() -> None:
    # A hook runs at every step of an agent, and click alone would double its time.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        import gc

        gc.disable()
        from procmem.harness.hooks.process import run_and_exit

        run_and_exit(sys.argv[2:])
    from procmem.cli import cli

    cli(prog_name="procmem")


if __name__ == "__main__":
    main()

"""The `procmem` command."""


def main() -> None:
    from procmem.cli import cli

    cli(prog_name="procmem")


if __name__ == "__main__":
    main()

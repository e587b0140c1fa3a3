"""The command line."""


def main() -> None:
    try:  # Even the first imports, during which Ctrl-C would otherwise show a traceback.
        from ridgebench.cli.program import run

        run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None

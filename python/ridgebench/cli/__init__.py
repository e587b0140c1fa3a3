"""The command line."""


def main() -> None:
    try:  # The import is inside, or Ctrl-C during it would show a traceback.
        from ridgebench.cli.program import run

        run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None

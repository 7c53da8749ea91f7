"""``python -m jsonmill`` is the jsonmill command."""

from jsonmill.cli import main

if __name__ == "__main__":
    main(prog_name="jsonmill")

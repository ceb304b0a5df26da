"""`python -m tepal`."""

from tepal.cli import main

if __name__ == "__main__":
    main()

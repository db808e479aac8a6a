"""`python -m cheeger`."""

from cheeger.cli import main

if __name__ == "__main__":
    main()

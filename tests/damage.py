"""What a crash, a full disk or a bad copy does to a file."""


def emptied(path):
    path.write_bytes(b"")


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def zeroed(path):
    path.write_bytes(bytes(path.stat().st_size))


def zeroed_in_the_middle(path):
    size = path.stat().st_size
    overwrite(path, size // 3, bytes(size // 3 + 1))


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


DAMAGES = [emptied, truncated, zeroed, zeroed_in_the_middle]

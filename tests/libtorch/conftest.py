collect_ignore = ["test_aotinductor.py"]  # it compiles for long, so it runs only when it is named

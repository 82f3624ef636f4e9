"""bevops under other libraries' names and conventions."""

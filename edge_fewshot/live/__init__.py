"""The one loop that the window, the terminal, the button and the page all drive."""

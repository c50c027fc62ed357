"""The console in the browser, and the HTTP API."""

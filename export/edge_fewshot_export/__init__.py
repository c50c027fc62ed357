"""The workstation's half of an export: the only code that imports PyTorch."""

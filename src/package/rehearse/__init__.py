"""The rehearse program, as pip installs it."""

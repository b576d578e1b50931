"""What every layer needs: the home's layout, time, text, errors, files and locks."""

"""What every layer needs: errors, options, plug-ins and safe files."""

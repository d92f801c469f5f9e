"""The boundary with pandas. Inside it there are only codes and arrays."""

"""Every chart by repository and environment, as rows, CSV or one HTML page."""

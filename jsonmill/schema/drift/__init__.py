"""What has changed between two schemas."""

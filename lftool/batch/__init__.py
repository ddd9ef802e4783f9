"""Running a job from files to files."""

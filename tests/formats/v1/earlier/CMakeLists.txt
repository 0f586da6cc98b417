# Written by an earlier release.

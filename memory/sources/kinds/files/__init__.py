"""Files in a folder or an S3 bucket.

Where `{id}` shares a name with `{conv}` or `*`, the mark between them must not occur in the other part. A disk that
ignores case puts `Ana` and `ana` in one folder, and they cannot be told apart.

Object Lock's governance mode is not bypassed. MinIO keeps deleted bytes in its trash for about five minutes, and does
not list an unfinished upload that began before its last restart.
"""

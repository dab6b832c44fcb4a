No outcome follows.

"""Archives other than zip, and documents that have files inside. The entry point is `members.open_members`."""

"""The release. A checkout that is updated keeps its installation, whose metadata would name an earlier one."""

VERSION = "0.8.0"

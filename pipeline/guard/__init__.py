"""Finds what is private: rules, glossary, judges and the vault."""

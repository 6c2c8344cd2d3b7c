"""What admins do, in any front: edit the glossary, audit the ledger, and hear of faults."""

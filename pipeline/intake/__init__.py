"""From a request to a job: what is asked, how private it is, and in which context."""

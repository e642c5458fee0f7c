"""Tables and HTML pages. Only the report on masks imports torch."""

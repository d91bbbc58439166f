"""From a capture to an enrolment, a decision or a threshold."""

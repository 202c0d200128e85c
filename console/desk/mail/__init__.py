"""E-mail to the person: where it may go, getting it there once, and the codes that prove a mailbox."""

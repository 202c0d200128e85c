"""Finding a person in text, and cutting a passage out of it.

A sure find is a mention and a weaker one is a possible match. For “Zoë Müller”, “MÜLLER, Zoë” and “zoe-muller.md” are
mentions, “Z. Müller” and “Frau Müller” are possible matches, and “Zoë Müller-Vance” is neither.

It cannot tell a namesake, does not turn simplified Chinese into traditional, and knows only European languages'
endings. It can take a longer name for theirs if the extra word starts a sentence, or the script has no capitals.
"""

"""Reading what a page answered, without depending on its sentences."""


def errors(response):
    """The codes of the form's errors, by field. An error of the whole form is under `__all__`."""
    found = response.context["form"].errors.as_data()
    assert ('class="error-summary"' in response.text) == bool(found)
    return {field: error.code for field, [error] in found.items()}


def notices(response):
    """The level and text of each message that the page shows."""
    return [(message.level_tag, str(message)) for message in response.context["messages"]]

from linkweb.middleware import Handler


def observe(get_response: Handler) -> Handler:
    return get_response

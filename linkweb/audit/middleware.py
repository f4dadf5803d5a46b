from linkweb.middleware import Handler


def record(get_response: Handler) -> Handler:
    return get_response

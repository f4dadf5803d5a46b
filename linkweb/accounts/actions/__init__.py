from linkweb.accounts.actions.people import add_user, invite_user
from linkweb.accounts.actions.tokens import issue_token

__all__ = ["add_user", "invite_user", "issue_token"]

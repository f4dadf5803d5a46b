// A page that a script fetches is never read. With this header, its notices wait for one that is.
export const IN_THE_BACKGROUND = { "X-Background": "yes" };

/* Each table ends in a row of zeros. */
struct spelling { const char *text; int level; };
struct capital { const char *text, *small; };

/* The length of `part`, if the text before `end` starts with it; otherwise 0. */
static int starts(const char *text, const char *end, const char *part)
{
    int n = 0;
    for (; part[n]; n++)
        if (text + n == end || text[n] != part[n]) return 0;
    return n;
}

static int padding_at(const char *text, const char *end)
{
    int n = 0;
    for (const char *const *space = padding; *space && !n; space++) n = starts(text, end, *space);
    return n;
}

/* The level that the text before `end` spells, or -1. */
static int find(const struct spelling *table, const char *text, const char *end)
{
    for (; table->text; table++)
        if (text == end ? !*table->text : starts(text, end, table->text) == end - text)
            return table->level;
    return -1;
}

static char *past_digits(char *text, const char *end)
{
    while (text < end && *text >= '0' && *text <= '9') text++;
    return text;
}

/* Look a key up. A numeral first loses its idle zeros, so that 007 and 7.0 are 7. */
static int find_key(const struct spelling *keys, char *key, char *end)
{
    const int sign = key < end && *key == '-';
    char *first = key + sign, *point = past_digits(first, end);
    const int has_fraction = end - point > 1 && end - point <= 9 && *point == '.'
        && past_digits(point + 1, end) == end;
    if (point > first && point - first <= 20 && (point == end || has_fraction)) {
        while (end > point && (end[-1] == '0' || end[-1] == '.')) end--;
        while (first + 1 < point && *first == '0') first++;
        key = first - sign;
        if (sign) *key = '-';
    }
    return find(keys, key, end);
}

/* The number of the level that a text means, whatever its padding and case; 0 for a new one. */
static int level(const char *text, const struct spelling *exact, const struct spelling *keys,
                 const struct capital *capitals)
{
    char key[KEY_ROOM] = {0};
    const char *end = text, *last;
    int found, n, length = 0;
    while (*end) end++;
    if ((found = find(exact, text, end)) >= 0) return found;

    while ((n = padding_at(text, end)) > 0) text += n;
    last = text;
    for (const char *at = text; at < end; at += n ? n : 1)
        if (!(n = padding_at(at, end))) last = at + 1;
    if ((found = find(exact, text, last)) >= 0) return found;

    for (; text < last; text += n ? n : 1) {
        const char letter[] = {(char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text), 0};
        const char *small = letter;
        n = 0;
        for (const struct capital *capital = capitals; capital->text && !n; capital++)
            if ((n = starts(text, last, capital->text)) > 0) small = capital->small;
        for (; *small; small++) {
            if (length == KEY_ROOM) return 0;
            key[length++] = *small;
        }
    }
    found = find_key(keys, key, key + length);
    return found < 0 ? 0 : found;
}

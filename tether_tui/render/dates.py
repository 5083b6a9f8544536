"""When something happened, in few words."""

from datetime import datetime


def when(moment: float, now: float) -> str:
    """Minutes within the hour, then the time, the weekday, and the date. All are local."""
    try:
        then, today = datetime.fromtimestamp(moment), datetime.fromtimestamp(now)
    except OverflowError, OSError, ValueError:  # an imported conversation can claim any time
        return ""
    days, seconds = (today.date() - then.date()).days, now - moment
    if -60 < seconds < 3600:
        return f"{seconds // 60:.0f} min ago" if seconds >= 60 else "just now"
    if 0 <= days < 7:
        return f"{['today', 'yesterday'][days] if days < 2 else format(then, '%a')} {then:%H:%M}"
    return f"{then.day} {then:%b}" + ("" if then.year == today.year else f" {then.year}")

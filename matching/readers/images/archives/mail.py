"""E-mail messages in the MIME (.eml) and Outlook (.msg) formats. The members are the text and the attachments."""

import email
import email.policy
import mimetypes
from datetime import datetime
from typing import IO, cast

import olefile
import oxmsg

from matching.readers.images import limits
from matching.readers.images.archives.spool import MemberSpool

_TEXT_MEMBER_NAME = "message.txt"
_OUTLOOK_PROPERTIES_STREAM = "__properties_version1.0"


def copy_mime_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    """Copy the text and every other part, including inline pictures and the attachments of forwarded messages."""
    message = email.message_from_bytes(_read_message(stream), policy=email.policy.default)
    texts = []
    for part in message.walk():
        if part.is_multipart():
            continue
        content = cast(bytes, part.get_payload(decode=True))
        if part.get_filename() or part.get_content_maintype() != "text":
            default_name = f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}"
            spool.add_bytes(part.get_filename(default_name), content)
        elif part.get_content_subtype() == "plain":
            texts.append(part.get_content())
    sent_at = message["Date"] and message["Date"].datetime
    _add_text(spool, message["From"], sent_at, message["Subject"], "\n".join(texts))


def copy_outlook_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    """Copy the text and the attached files. Copy nothing from an OLE file that is not a message."""
    content = _read_message(stream)
    with olefile.OleFileIO(content) as storage:
        if not storage.exists(_OUTLOOK_PROPERTIES_STREAM):
            return
    message = oxmsg.Message.load(content)
    for attachment in message.attachments:
        # An attached message has no bytes. It is stored empty, so that it is reported and not skipped.
        spool.add_bytes(attachment.file_name or "attachment", attachment.file_bytes or b"")
    _add_text(spool, message.sender, message.sent_date, message.subject, message.body)


def _read_message(stream: IO[bytes]) -> bytes:
    content = stream.read(limits.MAX_MESSAGE_BYTES + 1)
    limits.check_limit(len(content), limits.MAX_MESSAGE_BYTES, "or more bytes")
    return content


def _add_text(
    spool: MemberSpool, sender: str | None, sent_at: datetime | None, subject: str | None, body: str | None
) -> None:
    """Set the origin of the members, and add the message's text as a written record."""
    spool.origin = f"E-mail from {sender or 'an unknown sender'}"
    if sent_at:
        spool.origin += f", sent {sent_at.date()}"
    text = "\n\n".join(filter(None, [spool.origin, subject, body]))
    spool.add_bytes(_TEXT_MEMBER_NAME, text.encode(errors="replace"))

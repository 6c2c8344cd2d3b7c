"""A `rich_message` as plain text. A formatted paste arrives as one, with no `text`."""

from typing import Any

from bot.telegram.api import Json

# Styles that change what the words say. The rest are dropped, so that none splits a name or a number.
_MARKED = {"strikethrough": "~~{}~~", "superscript": "^({})", "subscript": "_({})"}
_TARGETS = ("url", "email_address", "phone_number", "bank_card_number")
_MEDIA = ("photo", "video", "animation", "audio", "voice_note", "map")
_WIDEST_SPAN = 100


class RichText:
    def __init__(self, message: Json) -> None:
        self.links: list[str] = []
        """Addresses and numbers that hide behind other words."""
        self.has_media = False
        self.text = self._blocks(message.get("blocks", ()))

    def _blocks(self, blocks: list[Json]) -> str:
        return "\n".join(filter(None, map(self._block, blocks)))

    def _block(self, block: Json) -> str:
        """Goes by fields rather than types, so that a type added later keeps its words."""
        self.has_media |= block.get("type") in _MEDIA
        lines = [self._inline(block.get(name)) for name in ("summary", "text", "expression")]
        lines.append(self._blocks(block.get("blocks", ())))
        lines += map(self._list_item, block.get("items", ()))
        lines += self._rows(block.get("cells", ()))
        caption = block.get("caption")
        is_block = isinstance(caption, dict) and "type" not in caption
        lines += [self._block(caption) if is_block and caption else self._inline(caption)]
        return "\n".join(filter(None, [*lines, self._inline(block.get("credit"))]))

    def _list_item(self, item: Json) -> str:
        box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
        return f"{item.get('label') or '-'} {box}" + self._blocks(item.get("blocks", ())).replace(
            "\n", "\n  "
        )

    def _rows(self, rows: list[list[Json]]) -> list[str]:
        """A merged cell leaves its other places empty, so that every value stays under its heading."""
        lines: list[str] = []
        covered_until: dict[int, int] = {}
        for number, row in enumerate(rows):
            cells: list[str] = []
            for cell in row:
                while covered_until.get(len(cells), 0) > number:
                    cells.append("")
                for place in range(min(cell.get("colspan", 1), _WIDEST_SPAN)):
                    covered_until[len(cells)] = number + cell.get("rowspan", 1)
                    cells.append("" if place else self._inline(cell.get("text")).replace("\n", " "))
            lines.append(f"| {' | '.join(cells)} |")
        return lines

    def _inline(self, text: Any) -> str:
        if isinstance(text, list):
            return "".join(map(self._inline, text))
        if not isinstance(text, dict):
            return text or ""
        words = self._inline(text.get("text") or text.get("expression") or text.get("alternative_text"))
        self.links += [text[name] for name in _TARGETS if text.get(name, words) != words]
        return _MARKED.get(text.get("type", ""), "{}").format(words)

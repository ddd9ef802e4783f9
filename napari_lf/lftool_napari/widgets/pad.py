"""The grid of views, drawn as cells to click on and drag through."""

from typing import Any

import numpy as np
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QSizePolicy, QWidget

MARK = QColor("#ffb000")


class Pad(QWidget):
    picked = Signal(int, int)

    def __init__(self, height: int) -> None:
        super().__init__()
        self.colours = np.zeros((0, 0, 3), np.uint8)
        self.words: np.ndarray | None = None
        self.view: tuple[int, int] | None = None
        self.setFixedHeight(height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def fill(self, colours: np.ndarray, words: np.ndarray | None = None) -> None:
        """(U, V, 3) colours, and (U, V) words that are drawn where they fit."""
        self.colours, self.words = colours, words
        self.update()

    def mark(self, view: tuple[int, int] | None) -> None:
        self.view = view
        self.update()

    def cell(self, u: int, v: int) -> QRectF:
        rows, columns = self.colours.shape[:2]
        width = min((self.width() - 2) / columns, (self.height() - 2) / rows)
        height = max(width, min(20, (self.height() - 2) / rows))
        left, top = (self.width() - width * columns) / 2, (self.height() - height * rows) / 2
        return QRectF(left + v * width, top + u * height, width, height)

    def paintEvent(self, event: Any) -> None:
        if not self.colours.size:
            return
        with QPainter(self) as painter:
            first, font = self.cell(0, 0), painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            gap = float(first.width() > 5)
            for u, v in np.ndindex(self.colours.shape[:2]):
                cell, colour = self.cell(u, v).adjusted(0, 0, -gap, -gap), QColor(*self.colours[u, v].tolist())
                painter.fillRect(cell, colour)
                if self.words is not None and cell.width() >= 25:
                    painter.setPen(QColor("black" if colour.green() > 175 else "white"))
                    painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, str(self.words[u, v]))
            if self.view:
                cell = self.cell(*self.view).adjusted(0, 0, -gap, -gap)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(MARK)
                painter.drawEllipse(cell.center(), *[max(2, 0.35 * cell.width())] * 2)

    def mousePressEvent(self, event: Any) -> None:
        if self.colours.size:
            first, (rows, columns) = self.cell(0, 0), self.colours.shape[:2]
            u = (event.position().y() - first.top()) // first.height()
            v = (event.position().x() - first.left()) // first.width()
            self.picked.emit(int(np.clip(u, 0, rows - 1)), int(np.clip(v, 0, columns - 1)))

    mouseMoveEvent = mousePressEvent

import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

const DARK = matchMedia('(prefers-color-scheme: dark)');

export interface CanvasSize {
  readonly box: RefObject<HTMLDivElement | null>;
  /** It is 0 until the box is laid out. */
  readonly width: number;
  readonly dark: boolean;
}

/** The width and colour scheme, for redrawing a canvas, which follows neither the layout nor the style sheet. */
export function useCanvasSize(): CanvasSize {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [dark, setDark] = useState(DARK.matches);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (box.current) observer.observe(box.current);
    const followScheme = () => setDark(DARK.matches);
    DARK.addEventListener('change', followScheme);
    return () => {
      observer.disconnect();
      DARK.removeEventListener('change', followScheme);
    };
  }, []);
  return { box, width, dark };
}

/** A variable of the style sheet. */
export const styleOf = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// The build gathers imported styles into main.css.
declare module '*.css';

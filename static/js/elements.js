// DOM helpers. A string child becomes a text node and is never parsed as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** Create an HTML element with the DOM properties in `properties`. */
export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Set each entry of `attributes` on `element`. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

/** Create an SVG element with the attributes in `attributes`. */
export function createSvgElement(tagName, attributes = {}, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tagName);
  setAttributes(element, attributes);
  element.append(...children);
  return element;
}

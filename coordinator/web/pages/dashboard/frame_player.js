// A job's completed images: a page of thumbnails, and a player that shows the selected image or plays all frames.

import { fetchJson, getElement, onClick, setText, setVisible, sleep, updateList } from "../common/common.js";

/** @typedef {{frameIndex: number, callIndex: number}} ImageKey a frame of the job, and a `render` call of that frame */
/** @typedef {ImageKey & {frame: number, name: string, digest: string}} ImageInfo */

const THUMBNAIL_PAGE_SIZE = 12;
const PLAYBACK_BUFFER_SIZE = 200;
const MIN_RETRY_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 30_000;
const FIRST_KEY = { frameIndex: 0, callIndex: 0 };

/** @param {ImageKey} key */
const getNextKey = ({ frameIndex, callIndex }) => ({ frameIndex, callIndex: callIndex + 1 });
/** @param {ImageKey | undefined} key */
const formatKey = (key) => `${key?.frameIndex}-${key?.callIndex}`;

/** Resolves to whether loading succeeded. @param {HTMLImageElement} element @param {string} url */
function loadImage(element, url) {
  element.src = url;
  return element.decode().then(
    () => true,
    () => false,
  );
}

export class FramePlayer {
  /** @type {import("./job_list.js").Job | undefined} */
  #job;
  #framesPerSecond = 24;
  /** The images of the current thumbnail page. @type {ImageInfo[]} */
  #pageImages = [];
  #pageStartKey = FIRST_KEY;
  /** Identifies the latest page request, so that the responses to earlier ones are discarded. */
  #pageRequestId = 0;
  /** Set if a request for the list of images has failed, so that the next poll repeats it. */
  #isPageStale = false;
  /** @type {ImageInfo | undefined} */
  #selectedImage;
  /** Set during playback. @type {AbortController | undefined} */
  #playback;
  /** Thumbnails load sequentially: a browser limits the connections per host, and polling needs one. */
  #thumbnailQueue = Promise.resolve(true);
  #onSelect;

  /** @param {(fraction: number) => void} onSelect receives the selected image's position in the job, from 0 to 1 */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    onClick("#play", () => (this.#playback ? this.#stopPlayback() : this.#startPlayback()));
    onClick("#previous-page", () => this.#loadPage(this.#pageImages[0], { reverse: true }));
    onClick("#next-page", () => this.#loadPage(getNextKey(this.#pageImages[this.#pageImages.length - 1])));
  }

  /** Call after each poll. @param {import("./job_list.js").Job | undefined} job @param {number} framesPerSecond */
  setJob(job, framesPerSecond) {
    const previousJob = this.#job;
    [this.#job, this.#framesPerSecond] = [job, framesPerSecond];
    if (job?.id !== previousJob?.id) {
      this.#stopPlayback();
      [this.#pageStartKey, this.#selectedImage] = [{ ...FIRST_KEY }, undefined];
      ++this.#pageRequestId;
      this.#showPage([]);
    } else if (job?.disk_bytes === previousJob?.disk_bytes && !this.#isPageStale) {
      return;
    }
    this.#isPageStale = false;
    void this.#refreshPage();
  }

  /** Selects the first image at or after `frameIndex`. @param {number} frameIndex */
  seekToFrame(frameIndex) {
    this.#stopPlayback();
    void this.#loadPage({ frameIndex, callIndex: 0 }, { selectFirst: true });
  }

  /**
   * Returns up to `count` images from `startKey` on, or before it if `reverse` is set.
   * @param {ImageKey} startKey @param {number} count @returns {Promise<ImageInfo[]>}
   */
  async #listImages({ frameIndex, callIndex }, count, reverse = false) {
    if (!this.#job?.stored || !this.#job.accessible) return [];
    // The poll loop reports connection errors.
    return fetchJson("images", { job: this.#job.id, frameIndex, callIndex, count, reverse }).catch(() => {
      this.#isPageStale = true;
      return [];
    });
  }

  /** @param {"image" | "thumbnail"} route @param {ImageInfo} image */
  #getUrl(route, { frameIndex, callIndex, digest }) {
    return `${route}?job=${this.#job?.id}&frameIndex=${frameIndex}&callIndex=${callIndex}&digest=${digest}`;
  }

  /**
   * Shows the page from `startKey` on, or before it if `reverse` is set. Does nothing if that page is empty.
   * @param {ImageKey} startKey
   */
  async #loadPage(startKey, { reverse = false, selectFirst = false } = {}) {
    const requestId = ++this.#pageRequestId;
    let images = await this.#listImages(startKey, THUMBNAIL_PAGE_SIZE, reverse);
    if (reverse) startKey = images.length < THUMBNAIL_PAGE_SIZE ? FIRST_KEY : images[0];
    if (startKey === FIRST_KEY) images = await this.#listImages(FIRST_KEY, THUMBNAIL_PAGE_SIZE);
    if (requestId !== this.#pageRequestId || images.length === 0) return;
    this.#pageStartKey = { ...startKey };
    this.#showPage(images);
    if (selectFirst) this.#selectImage(images[0]);
  }

  /** Adds newly completed images to the current page, unless the user changes the page during the request. */
  async #refreshPage() {
    const startKey = this.#pageStartKey;
    const images = await this.#listImages(startKey, THUMBNAIL_PAGE_SIZE);
    if (startKey !== this.#pageStartKey || images.length === 0) return;
    this.#showPage(images);
    if (!this.#selectedImage) this.#selectImage(images[0]);
  }

  /** @param {ImageInfo[]} images */
  #showPage(images) {
    this.#pageImages = images;
    setVisible("#thumbnail-page", images.length > 0);
    setVisible("#player", images.length > 0);
    updateList(getElement("#thumbnails", HTMLElement), images, formatKey, (row, image, isNew) => {
      if (!isNew) return;
      setText("span", this.#job?.frames === 1 ? image.name : image.frame, row);
      row.title = image.name;
      row.ariaCurrent = String(formatKey(image) === formatKey(this.#selectedImage));
      row.addEventListener("click", () => {
        this.#stopPlayback();
        this.#selectImage(image);
      });
      void this.#loadThumbnail(getElement("img", HTMLImageElement, row), image, () => row.isConnected);
    });
  }

  /**
   * Loads `image` into `element`, and retries with exponential backoff for as long as `isNeeded` returns true.
   * @param {HTMLImageElement} element @param {ImageInfo} image @param {() => boolean} isNeeded
   * @param {Promise<boolean>} [firstAttempt] a load that is in progress
   */
  async #loadThumbnail(element, image, isNeeded, firstAttempt) {
    const url = this.#getUrl("thumbnail", image);
    const enqueueLoad = () =>
      (this.#thumbnailQueue = this.#thumbnailQueue.then(() => !isNeeded() || loadImage(element, url)));
    let attempt = firstAttempt ?? enqueueLoad();
    for (let delayMs = MIN_RETRY_DELAY_MS; !(await attempt); delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      do await sleep(delayMs);
      while (document.hidden);
      attempt = enqueueLoad();
    }
  }

  /** @param {ImageInfo} image */
  #selectImage(image) {
    this.#selectedImage = image;
    this.#onSelect((image.frameIndex + 0.5) / (this.#job?.frames ?? 1));
    const element = getElement("#player-image", HTMLImageElement);
    const firstAttempt = loadImage(element, this.#getUrl("thumbnail", image));
    void this.#loadThumbnail(element, image, () => this.#selectedImage === image, firstAttempt);
    setText("#player-name", `frame ${image.frame} · ${image.name}`);
    const link = getElement("#download", HTMLAnchorElement);
    [link.href, link.download] = [this.#getUrl("image", image), image.name];
    for (const row of getElement("#thumbnails", HTMLElement).children) {
      row.ariaCurrent = String(row.getAttribute("data-key") === formatKey(image));
    }
  }

  async #startPlayback() {
    const { signal } = (this.#playback = new AbortController());
    setText("#play", "Stop");
    // An animation with several `render` calls per frame plays only the selected call.
    const callIndex = this.#job?.frames === 1 ? undefined : this.#selectedImage?.callIndex;
    let displayTime = performance.now();
    let startKey = this.#selectedImage ? getNextKey(this.#selectedImage) : FIRST_KEY;
    while (!signal.aborted) {
      const buffer = await this.#listImages(startKey, PLAYBACK_BUFFER_SIZE);
      if (buffer.length === 0 && startKey === FIRST_KEY && !signal.aborted) return this.#stopPlayback();
      startKey = buffer.length > 0 ? getNextKey(buffer[buffer.length - 1]) : FIRST_KEY;
      for (const image of buffer) {
        if (callIndex !== undefined && image.callIndex !== callIndex) continue;
        await loadImage(new Image(), this.#getUrl("thumbnail", image));
        // If loading is slower than the frame rate, playback slows down and drops no frame.
        displayTime = Math.max(displayTime + 1000 / this.#framesPerSecond, performance.now());
        await sleep(displayTime - performance.now());
        while (document.hidden && !signal.aborted) await sleep(1000);
        if (signal.aborted) return;
        this.#selectImage(image);
      }
    }
  }

  #stopPlayback() {
    this.#playback?.abort();
    this.#playback = undefined;
    setText("#play", "Play");
  }
}
